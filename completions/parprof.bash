# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # bash-completion reads words, cword and prev.
# Completion for bash. The build fills the table in from --help; see scripts/help-table.

_parprof_table() {
	cat <<'END'
@TABLE@
END
}

_parprof_words() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# $1 is the name of the option's argument, and $2 its choices.
_parprof_value() {
	local before=${cur%"${cur##*,}"}

	case $1:$2 in
	FILE:* | PATH:*) _filedir ;;
	DIR:*) _filedir -d ;;
	CGROUP:*) mapfile -t COMPREPLY < <(cd /sys/fs/cgroup && compgen -d -- "$cur") ;;
	PID* | TID*) cur=${cur##*,} && _pids ;;
	*:-) ;;
	*) cur=${cur##*,} && _parprof_words "$2" ;;
	esac
	[[ $1 == FILE || $1 == PATH || $1 == DIR ]] || COMPREPLY=("${COMPREPLY[@]/#/$before}")
}

_parprof() {
	local cur prev words cword split kind name short long argument choices i
	local commands='' options='' usage=''
	local -A arguments values

	_init_completion -s || return
	while IFS=$'\t' read -r kind name short long argument choices _; do
		case $kind:$name in
		command:*) commands+=" $name" ;;
		"usage:${words[1]}") usage=$short ;;
		"option:${words[1]}")
			options+=" $long"
			[[ $argument != - ]] || continue
			arguments[$short]=$argument arguments[$long]=$argument
			values[$short]=$choices values[$long]=$choices
			;;
		esac
	done < <(_parprof_table)
	unset 'arguments[-]'

	if ((cword == 1)) || [[ ${words[1]} == help ]]; then
		_parprof_words "$commands --help --version"
		return
	fi
	# What follows the options is another program's command line.
	[[ $usage != *COMMAND* ]] || for ((i = 2; i <= cword; i++)); do
		if [[ ${words[i - 1]} == -- || (${words[i]} != -* && ! ${arguments[${words[i - 1]}]}) ]]; then
			_parprof_command "$i"
			return
		fi
	done
	if [[ ${arguments[$prev]} ]]; then
		_parprof_value "${arguments[$prev]}" "${values[$prev]}"
	elif [[ $cur == -* || ($usage != *BEFORE* && $usage != *RECORDING*) ]]; then
		_parprof_words "$options"
	else
		_filedir
	fi
}

# Takes an index into words. COMP_WORDS, which _command_offset counts in, is split at = and : too.
_parprof_command() {
	local joined='' wanted offset=0

	printf -v wanted %s "${words[@]:0:$1}"
	while [[ $joined != "$wanted" ]] && ((offset < COMP_CWORD)); do
		joined+=${COMP_WORDS[offset++]}
	done
	_command_offset "$offset"
}

complete -F _parprof parprof
