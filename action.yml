name: Ringside
description: Fail a change that makes a program or a benchmark slower, and say in which function
branding: { icon: activity, color: red }
inputs:
  run:
    description: The program to measure, with its arguments
    default: ''
  suite:
    description: In place of `run`, the command of a benchmark suite. Each benchmark is gated
    default: ''
  build:
    description: A shell command that builds it, run at the base and again at the change
    default: ''
  fail-above:
    description: Gates, such as 5% or instructions@parse=1%, or none to only report. Unset, it is 2% of the cost
    default: ''
  options:
    description: More options for `ringside compare`, such as --stdin FILE or --env NAME=VALUE
    default: ''
  base:
    description: The commit to compare with. Unset, it is the one that the change stands on
    default: ''
outputs:
  results:
    description: A folder with base.json, change.json, diff.md and the flame graph diff.html
    value: ${{ steps.compare.outputs.results }}
runs:
  using: composite
  steps:
    - id: key
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" key'
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/ringside
        key: ${{ steps.key.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'
    - id: compare
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" compare'
      env:
        RUN: ${{ inputs.run }}
        SUITE: ${{ inputs.suite }}
        BUILD: ${{ inputs.build }}
        FAIL_ABOVE: ${{ inputs.fail-above }}
        OPTIONS: ${{ inputs.options }}
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
