# Jupyter's kernel, pandas, matplotlib and the like
set -e
if ! command -v apt-get >/dev/null; then
	echo "the server's --image has no apt" >&2
	exit 1
fi
wanted="python3-ipykernel python3-pandas python3-matplotlib python3-scipy python3-seaborn python3-requests python3-openpyxl python3-pip nodejs node-acorn"
# shellcheck disable=SC2086 # lists of words
if [ "$(dpkg-query -W -f '${Status}\n' $wanted 2>/dev/null | grep -c 'ok installed')" != "$(echo $wanted | wc -w)" ]; then
	export DEBIAN_FRONTEND=noninteractive
	apt-get update -q -o Acquire::Languages=none
	apt-get install -qy --no-install-recommends -o Dpkg::Options::=--force-unsafe-io -o Dpkg::Use-Pty=0 $wanted
	apt-get clean
fi
