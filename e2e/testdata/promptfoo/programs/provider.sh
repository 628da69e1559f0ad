# The first argument is the prompt.
printf " %s! (Oslo)\n\n" "$1"
