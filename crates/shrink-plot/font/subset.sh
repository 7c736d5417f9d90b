#!/bin/sh
# Remakes the two font files from Arimo-Regular.ttf (Debian's fonts-croscore). Needs fonttools and brotli.
set -eu
latin=20-7E,A0-17F,1A0-1A1,1AF-1B0,218-21B,300-30C,323,327,1EA0-1EF9
greek_cyrillic=384-3CE,400-45F,490-491
signs=2010-2015,2018-201E,2020-2022,2026,2030,2032-2033,2070-208E,20AC,2122,2126,2190-2193
maths=2206,2211-2212,221A,221E,2248,2260,2264-2265,FFFD
set -- "$1" --unicodes="$latin,$greek_cyrillic,$signs,$maths" --no-hinting --layout-features=mark,ccmp \
    --notdef-outline --name-IDs=0,1,2,3,4,5,6,13,14
pyftsubset "$@" --output-file="$(dirname "$0")/Arimo.ttf"
pyftsubset "$@" --output-file="$(dirname "$0")/Arimo.woff2" --flavor=woff2
