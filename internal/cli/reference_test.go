package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/testkit"
)

var update = flag.Bool("update", false, "write docs/reference/commands.md again")

const commandsIntro = `# Commands

This page is generated from the commands' help texts by ~go test ./internal/cli -update~. To change it, edit the help in
~internal/cli~ and run that command.

~assay COMMAND --help~ prints the same text, and ~assay --version~ prints the version. [Running assay](running.md)
covers exit codes, resuming, the store and environment variables.

`

// TestCommandReferenceIsCurrent also fails for a command with no example, and for a flag with no help.
func TestCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	root := (&console{app: &app.App{}}).root()
	var index, sections strings.Builder
	for _, cmd := range subcommands(root) {
		if cmd.Short == "" || cmd.Example == "" {
			t.Errorf("%s needs a description and an example", cmd.CommandPath())
		}
		// A group only holds other commands. Completion is the exception: cobra's four pages on it would say the same four times.
		if isCompletion := cmd.Name() == "completion"; cmd.Parent().Name() == "completion" || cmd.HasSubCommands() && !isCompletion {
			continue
		}
		path := cmd.CommandPath()
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", path, strings.ReplaceAll(path, " ", "-"), markdown(cmd.Short))
		sections.WriteString(commandSection(t, cmd))
	}
	page := strings.ReplaceAll(commandsIntro, "~", "`") + "| command | what it does |\n|---|---|\n" + index.String() +
		"\n## Flags of every command\n" + flagTable(t, root, root.PersistentFlags()) + sections.String()

	const name = "docs/reference/commands.md"
	if *update {
		testkit.Write(t, testkit.Root(), name, page)
	}
	if committed, _ := os.ReadFile(testkit.Root(name)); strings.ReplaceAll(string(committed), "\r\n", "\n") != page {
		t.Errorf("%s is out of date: run go test ./internal/cli -update", name)
	}
}

// subcommands lists every command below cmd, each before its own subcommands.
func subcommands(cmd *cobra.Command) (all []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(append(all, sub), subcommands(sub)...)
		}
	}
	return all
}

// commandSection puts examples in a "shell" fence, since the docs' tests ask for a script that runs each line of an "sh" fence.
func commandSection(t *testing.T, cmd *cobra.Command) string {
	usage, description, flags := cmd.UseLine(), cmd.Long, cmd.LocalFlags()
	if description == "" || cmd.HasSubCommands() {
		description = cmd.Short + "."
	}
	if cmd.HasSubCommands() {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		usage, flags = fmt.Sprintf("%s (%s) [flags]", cmd.CommandPath(), strings.Join(names, " | ")), cmd.Commands()[0].LocalFlags()
	}
	var text strings.Builder
	for line := range strings.Lines(description) {
		if strings.HasPrefix(line, "  ") { // An indented line of help is code.
			fmt.Fprintf(&text, "`%s`\n", strings.TrimSpace(line))
		} else {
			text.WriteString(markdown(line))
		}
	}
	examples := strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
	return fmt.Sprintf("\n## %s\n\n`%s`\n\n%s\n\n```shell\n%s\n```\n%s",
		cmd.CommandPath(), usage, strings.TrimSpace(text.String()), examples, flagTable(t, cmd, flags))
}

// defaultInHelp matches a default that the help states in words, because it is no constant.
var defaultInHelp = regexp.MustCompile(` \(default:? (.*)\)$`)

func flagTable(t *testing.T, cmd *cobra.Command, flags *pflag.FlagSet) string {
	var rows strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		if f.Usage == "" {
			t.Errorf("%s --%s has no help", cmd.CommandPath(), f.Name)
		}
		value, help := pflag.UnquoteUsage(f)
		if value != strings.ToUpper(value) { // The help names no value, so pflag gave the name of a Go type.
			value = "VALUE"
		}
		name := "`" + strings.TrimSpace("--"+f.Name+" "+value) + "`"
		if f.Shorthand != "" {
			name += ", `-" + f.Shorthand + "`"
		}
		byDefault := ""
		switch stated := defaultInHelp.FindStringSubmatch(help); {
		case f.Annotations[cobra.BashCompOneRequiredFlag] != nil:
			byDefault = "required"
		case stated != nil:
			help, byDefault = strings.TrimSuffix(help, stated[0]), markdown(stated[1])
		case !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue):
			byDefault = "`" + f.DefValue + "`"
		}
		fmt.Fprintf(&rows, "| %s | %s | %s |\n", name, byDefault, strings.ReplaceAll(markdown(help), "|", `\|`))
	})
	if rows.Len() == 0 {
		return ""
	}
	return "\n| flag | default | meaning |\n|---|---|---|\n" + rows.String()
}

// codeInHelp matches assay's commands, flags, variables and names with an underscore.
var codeInHelp = regexp.MustCompile(`assay (?:run|check|serve)(?: --[a-z-]+)?|--[a-z][a-z-]*|\$?\w+_\w+`)

func markdown(help string) string { return codeInHelp.ReplaceAllString(help, "`$0`") }
