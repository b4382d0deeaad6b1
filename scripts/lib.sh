# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# What the scripts share. Source it; it runs nothing.

set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=$(realpath -m "${TRACECTL_CACHE:-$HOME/.cache/tracectl}")
debian13=$cache/debian13
stock_kernels=(6.1 6.12 newest)

export PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# The comment that opens a script, below its licence, is its help.
help()
{
	sed -n '4,/^$/s/^# \?//p' "$0"
}

bad_usage()
{
	say "$* (see --help)"
	exit 2
}

as_root()
{
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

# Prints the name under which a kernel is cached: 7.3 is "newest".
kernel_name()
{
	case $1 in
	6.1 | 6.12 | newest | debug | lean | preempt) echo "$1" ;;
	7.[0-9] | 7.[0-9][0-9]) echo newest ;;
	*) bad_usage "no kernel '$1': choose 6.1, 6.12, newest, debug, lean or preempt" ;;
	esac
}

# Prints the options of a kernel that is built from source, and nothing for the others.
kernel_options()
{
	local parts

	case $1 in
	debug) parts=(base suite checkers debug) ;;
	lean) parts=(base checkers lean) ;;
	preempt) parts=(base suite preempt) ;;
	*) return 0 ;;
	esac
	grep -h ^CONFIG "${parts[@]/#/$top/scripts/guest/config/}" | sort
}

# Before 6.13 kbuild writes beside the sources, so each build gets a tree of links, in DIR.
link_module_sources()
{
	local dir=$1 file

	find "$dir" -xtype l -delete
	while read -rd '' file; do
		[[ -L $dir/$file ]] && continue
		mkdir -p "$(dirname "$dir/$file")"
		ln -s "$top/$file" "$dir/$file"
	done < <(cd "$top" && find Kbuild module uapi -type f ! -name '*.mod.c' \
		\( -name '*.[chS]' -o -name '*.mk' -o -name Kbuild \) -print0)
}

# Runs a command of the Debian 13 tree, with the checkout at its usual path.
in_debian13()
{
	bwrap --ro-bind "$debian13/usr" /usr --ro-bind "$debian13/etc" /etc \
		--symlink usr/bin /bin --symlink usr/sbin /sbin \
		--symlink usr/lib /lib --symlink usr/lib64 /lib64 \
		--ro-bind /proc /proc --dev /dev --tmpfs /tmp \
		--bind "$top" "$top" --setenv LC_ALL C "$@"
}

# bootstrap_debian13 DIR MMDEBSTRAP-OPTION...: a new tree, from this machine's mirror.
bootstrap_debian13()
{
	local dir=$1 mirror option

	shift
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' |
		sed -n 1p)
	[[ $mirror ]] || die "apt's sources name no Debian 12 mirror"
	while read -r option; do
		set -- "$@" "--aptopt=$option"
	done < <(apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)')

	as_root rm -rf --one-file-system "$dir"
	as_root mmdebstrap --quiet "$@" trixie "$dir" \
		"deb $mirror trixie main" "deb $mirror trixie-backports main"
	as_root chown -R "$UID" "$dir"
}

# Refreshes apt's lists, at most once in ten minutes.
apt_update()
{
	local stamp=$cache/apt-updated

	mkdir -p "$cache"
	{
		flock 7
		[[ -z $(find "$stamp" -mmin -10 2>/dev/null) ]] || return 0
		as_root apt-get update -qq >&2 || say "apt-get update failed; using the old lists"
		touch "$stamp"
	} 7>"$stamp.lock"
}

# unpack DIR PACKAGE...: the files of Debian 12 packages, without installing them.
unpack()
{
	local dir=$1 deb

	shift
	mkdir -p "$dir"
	(cd "$dir" && apt-get download -qq -o APT::Sandbox::User=root "$@")
	for deb in "$dir"/*.deb; do
		dpkg-deb -x "$deb" "$dir"
		rm "$deb"
	done
}
