package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// arguments checks the count of a verb's arguments against its Use line, where those
// in brackets are optional, and the last may end in "..." to take any number.
func arguments(cmd *cobra.Command, args []string) error {
	var required, all []string
	for _, word := range strings.Fields(cmd.Use)[1:] {
		if strings.HasPrefix(word, "-") {
			break
		}
		if all = append(all, word); !strings.HasPrefix(word, "[") {
			required = append(required, word)
		}
	}
	switch usage := cmd.Parent().CommandPath() + " " + cmd.Use; {
	case len(args) > 1 && len(args) == len(required)-1 && required[len(args)] == "TEXT" && strings.Contains(args[len(args)-1], " "):
		return fmt.Errorf("%s is missing before the text: the usage is %q", required[len(args)-1], usage)
	case len(args) < len(required):
		return fmt.Errorf("%s is missing: the usage is %q", strings.TrimSuffix(required[len(args)], "..."), usage)
	case len(args) > 1 && len(args) > len(all) && slices.ContainsFunc(cmd.Commands(), func(verb *cobra.Command) bool { return verb.Name() == args[1] }):
		return fmt.Errorf("%q comes first: %s %s", args[1], cmd.CommandPath(), strings.Join(slices.Concat(args[1:2], args[:1], args[2:]), " "))
	case len(args) > len(all) && !strings.Contains(cmd.Use, "..."):
		return fmt.Errorf("%q is one argument too many: the usage is %q; quote an argument that has spaces", args[len(all)], usage)
	}
	return nil
}

// family makes a verb of its subverbs. Alone, it does what the first of them does.
func family(cmd *cobra.Command, verbs ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(verbs...)
	cmd.RunE, cmd.Args = verbs[0].RunE, noSuchVerb
	return cmd
}

// noSuchVerb refuses any argument, which can only be a subverb that cmd lacks.
func noSuchVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("%q has no command %q; did you mean %q?", cmd.CommandPath(), args[0], near[0])
	}
	return fmt.Errorf("%q has no command %q", cmd.CommandPath(), args[0])
}
