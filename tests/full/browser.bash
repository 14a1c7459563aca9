# Opens pages in Chromium, with no network.

# browse URL: the page's text once its scripts have run.
browse() {
    local as_root=()
    [ "$(id -u)" -ne 0 ] || as_root=(--no-sandbox)
    timeout 120 chromium --headless "${as_root[@]}" --enable-unsafe-swiftshader --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=browser --virtual-time-budget=5000 \
        --window-size=1280,900 --dump-dom "$1" 2>/dev/null
}
