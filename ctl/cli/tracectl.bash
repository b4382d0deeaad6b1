# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Completion for tracectl(8). Commands and options come from --help, and probes
# from "tracectl list", so there is no list here to keep up to date.

# Offers the lines of standard input that begin with the current word. They are
# not given to compgen, which would expand names that come from a traced file.
_tracectl_offer()
{
	local line

	while IFS= read -r line; do
		[[ $line != "$cur"* ]] || COMPREPLY+=("$line")
	done
}

_tracectl_words()
{
	_tracectl_offer < <(printf '%s\n' "$@")
}

_tracectl_sessions()
{
	_tracectl_offer < <("${words[0]}" status 2>/dev/null |
		sed -n 's/^\([[:alnum:]_.-]*\): [0-9].*/\1/p')
}

# Sets "source" to the arguments of "list" that name the program on the command line.
_tracectl_program()
{
	local i

	for ((i = 2; i < cword - 1; i++)); do
		[[ ${words[i]} != @(-p|--pid) ]] || source=("/proc/${words[i + 1]}/exe")
	done
}

# Offers the functions of "source" after $1. Only the names that need no quotes are offered.
_tracectl_functions()
{
	((${#source[@]})) || return
	_tracectl_offer < <("${words[0]}" list "${source[@]}" "${cur##*:}*" 2>/dev/null |
		awk -v prefix="$1" '$1 ~ /^[ku]:[^"]*$/ && sub(/.*:/, "", $1) &&
			$1 ~ /^[A-Za-z0-9_.]+$/ { print prefix $1 }')
}

_tracectl_kernel_events()
{
	local pattern="$cur*"

	[[ $cur != t:* || $cur == t:*:* ]] || pattern+=':*'
	_tracectl_offer < <("${words[0]}" list "$pattern" 2>/dev/null |
		awk '$1 ~ /^(sys|t):[A-Za-z0-9_:-]+$/ { print $1 }')
}

# Offers a type, a $ variable or @exit at the end of a rule, which is within an open quote.
# Readline then replaces all that follows the quote.
_tracectl_rule_words()
{
	local cur=${cur#[\'\"]} stem offers

	stem=${cur%"${cur##*[^[:alnum:]]}"}
	case $stem in
	*:) offers=({s,u,x}{8,16,32,64} be{16,32,64} f32 f64 ptr sym errno str bytes ipv4 ipv6 sockaddr) ;;
	*\$) offers=(pid tid uid cpu comm duration) ;;
	*@) offers=(exit) ;;
	*) return ;;
	esac
	compopt -o nospace 2>/dev/null
	_tracectl_words "${offers[@]/#/"$stem"}"
}

_tracectl_probes()
{
	local prefix=${cur%:*}: source=()

	case $cur in
	[\'\"]*[\(\ ]*)
		_tracectl_rule_words
		return
		;;
	sys:* | t:*)
		_tracectl_kernel_events
		;;
	k:*)
		source=(-k)
		;;
	u:*:*)
		source=("${prefix:2:-1}")
		;;
	u:*)
		_tracectl_program
		;;
	*)
		compopt -o nospace 2>/dev/null
		_tracectl_words k: u: usdt: line: sys: t:
		;;
	esac
	_tracectl_functions "$prefix"
	__ltrim_colon_completions "$cur"
}

# Offers its arguments after the last comma. Outside quotes, a dollar sign gets a backslash.
_tracectl_keys()
{
	local typed=$cur cur=${cur#[\'\"]} offers=("$@")

	[[ $typed == \'* ]] || offers=("${offers[@]/#\$/\\$}")
	_tracectl_words "${offers[@]/#/"${cur%"${cur##*,}"}"}"
}

_tracectl_lines()
{
	local source=()

	[[ ${words[2]} == -* ]] || source=("${words[2]}")
	_tracectl_program
	_tracectl_functions ''
}

_tracectl_units()
{
	_tracectl_offer < <(find /sys/fs/cgroup -maxdepth 4 -type d \( -name '*.service' -o \
		-name '*.scope' -o -name '*.slice' \) -printf '%f\n' 2>/dev/null |
		grep -E '^[[:alnum:]_.@-]+$')
}

# A process chooses its own name, so only those that mean nothing to the shell are offered.
_tracectl_process_names()
{
	_tracectl_offer < <(grep -hsaE '^[[:alnum:]_.-]+$' /proc/[0-9]*/comm | sort -u)
}

_tracectl_listed()
{
	if [[ $cur == @(sys|t):* ]]; then
		_tracectl_probes
	else
		_filedir
	fi
}

# Fails if the previous word is no option that takes a value.
_tracectl_value()
{
	case ${words[1]}:$prev in
	*:-p | *:--pid | *:--tid) _pids ;;
	*:--cgroup) cur=${cur:-/sys/fs/cgroup/}; _filedir -d ;;
	*:--unit) _tracectl_units ;;
	*:--comm) _tracectl_process_names ;;
	list:--lines) _tracectl_lines ;;
	*:-o | *:--output) _filedir ;;
	*:--like | *:--session) _tracectl_sessions ;;
	report:--under) ;;
	*:--under | *:--snapshot-on) _tracectl_probes ;;
	*:--by) _tracectl_keys ret \${pid,tid,uid,cpu,comm,stack} ;;
	*:--value) _tracectl_words ret ;;
	*:--on-full) _tracectl_words drop overwrite block ;;
	report:--format) _tracectl_words text tree json summary chrome folded flamegraph ctf ;;
	trace:--format | stream:--format) _tracectl_words text tree json ;;
	*:--format) _tracectl_words text json ;;
	report:--sort) _tracectl_words total self calls max name on-cpu asleep runnable ;;
	stat:--sort) _tracectl_words count total max p99 name ;;
	*:--weight) _tracectl_words time calls off-cpu on-cpu asleep runnable ;;
	*) _tracectl_takes_value "$prev"; return ;;
	esac
	return 0
}

_tracectl_takes_value()
{
	[[ $1 =~ ^-[-a-z]+$ && $help =~ \ $1(,\ --[-a-z]+)?\ [A-Z] ]]
}

_tracectl_argument()
{
	local position=0 i

	for ((i = 2; i < cword; i++)); do
		if _tracectl_takes_value "${words[i]}"; then
			((++i))
		elif [[ ${words[i]} != -* ]]; then
			((++position))
		fi
	done
	case ${words[1]}:$position in
	create:* | doctor:*) ;;
	apply:0 | report:*) _filedir ;;
	list:0) _tracectl_listed ;;
	trace:* | record:* | stat:* | enable:[1-9]* | disable:[1-9]*) _tracectl_probes ;;
	*:0 | handover:1) _tracectl_sessions ;;
	esac
}

_tracectl()
{
	# shellcheck disable=SC2034 # _init_completion sets split
	local cur prev words cword split help i

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	_init_completion -s -n : || return

	if ((cword == 1)) || [[ ${words[1]} == help ]]; then
		_tracectl_offer < <("${words[0]}" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'
			printf '%s\n' --help --version)
		return
	fi
	help=$("${words[0]}" "${words[1]}" --help 2>/dev/null | grep -E '^ +-')
	_tracectl_value && return
	if [[ $cur == -* ]]; then
		_tracectl_offer < <(grep -oE -- '--[a-z][-a-z]*' <<<"$help --help" | sort -u)
	else
		_tracectl_argument
	fi
}

complete -F _tracectl tracectl
