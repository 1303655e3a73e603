#!/bin/sh
# An iterator over a list of three elements, with one call on each line of input.
#
#   next     moves to the following element; past the last one, behaviour is undefined
#   remove   deletes the element that `next` has just reached, or fails if there is none
#   rewind   starts again before the first element
#
# Like a debug build, it notices the misuse, and promises nothing from then on.

size=3
passed=0
current=no

while read -r call; do
    case $call,$current in
        next,*) passed=$((passed + 1)) current=yes ;;
        remove,yes) size=$((size - 1)) passed=$((passed - 1)) current=no ;;
        rewind,*) passed=0 current=no ;;
        *) echo error; continue ;;
    esac
    [ "$passed" -le "$size" ] || break
    echo ok
done

echo undefined
while read -r call; do
    echo undefined
done
