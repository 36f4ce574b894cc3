# SPDX-License-Identifier: GPL-2.0-only
# Makes a manual page from the table of scripts/help-table, and then a template with its prose.
# The heading, name and synopsis come first, and the rest of --help replaces the line @HELP@.

function roff(text,    out, c, i) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		out = out (c == "\\" ? "\\e" : c == "-" ? "\\-" : c == "'" ? "\\(aq" : c)
	}
	return "\\&" out
}

function item(tag, text) {
	return ".TP\n" tag "\n" roff(text) "\n"
}

BEGIN {
	FS = "\t"
	name = page
	sub(/^parprof-/, "", name)
	summary = "show where a program's elapsed time went"
}

NR == FNR {
	if ($1 == "command" && name == "parprof")
		list = list item("\\fBparprof\\-" $2 "\\fP(1)", $3)
	if ($2 != name)
		next
	if ($1 == "command")
		summary = $3
	if ($1 == "usage")
		usage = $3
	if ($1 == "example")
		examples = examples roff($3) "\n"
	if ($1 == "option")
		list = list item("\\fB" ($3 == "-" ? "" : roff($3) ", ") roff($4) "\\fP" \
			($5 == "-" ? "" : " \\fI" roff($5) "\\fP"), $7)
	next
}

FNR == 1 {
	if (!usage) {
		print FILENAME ": parprof has no such command" >"/dev/stderr"
		exit 1
	}
	print ".TH " toupper(page) " 1 " date " \"parprof " version "\" \"User Commands\""
	print ".SH NAME\n" page " \\- " summary "\n.SH SYNOPSIS\n" roff(usage)
}

$0 == "@HELP@" {
	printf ".SH %s\n%s", name == "parprof" ? "COMMANDS" : "OPTIONS", list
	printf ".SH EXAMPLES\n.EX\n%s.EE\n", examples
	next
}

{ print }
