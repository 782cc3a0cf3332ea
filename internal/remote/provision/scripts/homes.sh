# Closes $homes to other users. The account named them, so each must be shown to be a home.

while IFS= read -r dir; do
	if [[ $dir =~ ^/home/[^/.][^/]*$ ]] && [ ! -L "$dir" ] ||
		getent passwd | dir=$dir awk -F: '$6 == ENVIRON["dir"] && $6 != "/" && ($3 == 0 || $3 >= 1000 && $3 < 60000) { found = 1 } END { exit !found }'; then
		chmod o-rwx -- "$dir"
	else
		die "$dir is not a home folder"
	fi
done <<<"$homes"
