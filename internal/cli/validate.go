package cli

import (
	"github.com/spf13/cobra"

	"github.com/subband-dev/subband/internal/ask"
)

func newValidate(env environment) *cobra.Command {
	return newListCommand(env, ask.Validate, &cobra.Command{
		Use:   "validate INPUT...",
		Short: "Check files against the standard",
		Long: "Validate parses and decodes all of each file, and gives a hash of its samples. An invalid file makes the exit status 1.\n" +
			"The JSON formats list each fault with its offset.",
		Example: `  subband validate masters/
  subband validate masters/ --format csv > report.csv
  subband validate masters/ --profile '{"levels": 5, "progression": "RPCL"}'`,
	}, "valid", "departures", "damaged_tiles", "first_fault", "backend").Command
}
