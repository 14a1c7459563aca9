#!/usr/bin/env bats
# The formats of the tools that keep a history, and pprof's.
load common

@test "Bencher's and github-action-benchmark's files have each count of each job and region" {
    jq -n '{format: 1, complete: true, command: "stat", jobs: [
        {name: "a\"b", outcome: "exited", exit_code: 0,
         counts: {instructions: {value: 100, min: 99, max: 103, source: "hardware"},
                  cycles: {value: null, reason: "no PMU"}},
         regions: [{name: "parse", counts: {instructions: {value: 0, source: "hardware"}}},
                   {name: "none", counts: {cycles: {value: null, reason: "no PMU"}}}]},
        {name: "a\"b", outcome: "exited", exit_code: 0, counts: {branches: {value: 7, source: "hardware"}}},
        {name: "crashed", outcome: "fault", signal: 11, counts: {instructions: {value: 1, source: "hardware"}}}]}' >in.json
    run ringside report -q in.json --bencher bencher.json --benchmark-json action.json
    expect . '{"a\"b":{"instructions":{"value":100,"lower_value":99,"upper_value":103}},"a\"b/parse":{"instructions":{"value":0}},"a\"b #2":{"branches":{"value":7}}}' bencher.json
    expect 'map([.name, .unit, .value, .range])' '[["a\"b instructions","instructions",100,"99 to 103"],["a\"b/parse instructions","instructions",0,null],["a\"b #2 branches","branches",7,null]]' action.json

    jq '.jobs = [.jobs[1]] | .jobs[0].name = "é" * 600' in.json >long.json
    ringside report -q long.json --bencher bencher.json
    expect 'keys[0] | utf8bytelength | . > 1000 and . <= 1024' true bencher.json
}

@test "pprof's file is a gzipped protocol buffer whose samples add up to the total" {
    stored=$ROOT/tests/compatibility/0.2.0/profile.json
    ringside report -q "$stored" --pprof profile.pb.gz
    python3 - profile.pb.gz "$(jq '.jobs[0].profile.events[0].sum' "$stored")" <<'END'
import gzip, io, sys

def varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * varint(stream)

def parse(data):
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        key, value = varint(stream), varint(stream)
        fields.setdefault(key >> 3, []).append(stream.read(value) if key & 7 == 2 else value)
    return fields

profile = parse(gzip.open(sys.argv[1]).read())
strings, samples = profile[6], [parse(each) for each in profile[2]]
locations = {parse(each)[1][0] for each in profile[4]}
assert strings[0] == b"" and strings[parse(profile[1][0])[1][0]] == b"instructions"
assert sum(sample[2][0] for sample in samples) == int(sys.argv[2])
assert all(set(sample[1]) <= locations for sample in samples)
END
}
