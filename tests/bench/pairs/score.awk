# Each line has a pair's name; its ratio natively, by instructions, by Gungraun's formula and by
# Ringside; and whether Ringside's gate fails the change, and its reverse.
BEGIN {
    LIMIT = 1.05
    CLEAR = 1.15 # native times that are closer than this do not say which side is slower
    split("instructions Gungraun Ringside", gates)
    printf "%-28s %8s %13s %13s %13s\n", "ratio, with ! for a wrong call", "native", gates[1], gates[2], gates[3]
}

{
    moved = $1 ~ /^moved_/
    clear = !moved && ($2 >= CLEAR || $2 <= 1 / CLEAR)
    moved_count += moved
    clear_count += clear
    printf "%-30s %8.2f", $1, $2
    for (g = 1; g <= 3; g++) {
        ratio = $(g + 2)
        forward = g == 3 ? $6 : ratio > LIMIT
        backward = g == 3 ? $7 : 1 / ratio > LIMIT
        missed = clear && !($2 > 1 ? forward : backward)
        alarm = moved ? forward || backward : clear && ($2 > 1 ? backward : forward)
        caught[g] += clear && !missed
        reverse_alarms[g] += clear && alarm
        moved_alarms[g] += moved && alarm
        error[g] += clear * (ratio > $2 ? log(ratio / $2) : log($2 / ratio))
        printf " %12.2f%s", ratio, missed || alarm ? "!" : " "
    }
    print moved || clear ? "" : " too close to score"
    fflush()
}

END {
    print ""
    for (g = 1; g <= 3; g++)
        printf "%-12s caught %d of %d; false alarms: %d on their reverse, %d on %d moves; off by a factor of %.2f\n",
            gates[g], caught[g], clear_count, reverse_alarms[g], moved_alarms[g], moved_count,
            exp(error[g] / (clear_count ? clear_count : 1))
}
