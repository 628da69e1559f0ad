package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/suite"
)

func newSchema(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of suites, for editors",
		Long: `Print the JSON Schema of suites. An editor completes and checks a suite that starts with

  # yaml-language-server: $schema=suite.schema.json`,
		Example: "  assay schema > evals/configs/suite.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := c.stdout.Write(suite.Schema())
			return err
		},
	}
}
