#compdef parprof
# SPDX-License-Identifier: GPL-2.0-only
# Completion for zsh. The build fills the table in from --help; see scripts/help-table.

local kind name short long argument choices help action
local -a subcommands specs

while IFS=$'\t' read -r kind name short long argument choices help; do
	case $kind:$name in
	command:*)
		subcommands+=("$name:$short")
		;;
	usage:$words[2])
		case $short in
		*COMMAND*) specs+=('(-)1:command:_command_names -e' '*::arguments:_normal') ;;
		*BEFORE* | *RECORDING*) specs+=('*:recording:_files') ;;
		esac
		;;
	option:$words[2])
		help="[${help//(#m)[][\\:]/\\$MATCH}]"
		case $argument:$choices in
		FILE:* | PATH:*) action=_files ;;
		DIR:*) action='_files -/' ;;
		CGROUP:*) action='_files -/ -W /sys/fs/cgroup' ;;
		PID* | TID*) action='_sequence _pids' ;;
		*:-) action=' ' ;;
		*S:*) action="_sequence compadd - $choices" ;;
		*) action="($choices)" ;;
		esac
		if [[ $argument == - ]]; then
			specs+=("*$long$help")
			[[ $short == - ]] || specs+=("*$short$help")
		else
			specs+=("*$long=$help:${argument//:/\\:}:$action")
			[[ $short == - ]] || specs+=("*$short+$help:${argument//:/\\:}:$action")
		fi
		;;
	esac
done <<'END'
@TABLE@
END

if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
	_describe command subcommands
else
	shift words
	((CURRENT--))
	_arguments -s -S $specs
fi
