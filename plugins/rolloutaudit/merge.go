package rolloutaudit

import (
	"github.com/spf13/cobra"

	"github.com/releaseproof/releaseproof/internal/cli"
	"github.com/releaseproof/releaseproof/internal/fleet"
)

func newMergeCommand(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the reports of a fleet's shards",
		Long: `Join the reports of a fleet's shards. The result is blocked where a shard is absent, and shards of
different plans are refused. A file may hold several reports, and "-" is standard input.`,
		Example: `  kubectl rollout-audit merge shard-*.json --receipts receipts.jsonl --signing-key audit.key`,
		Args:    cli.Args("REPORT..."),
	}
	s := cli.Judging(env, cmd)
	_ = cmd.Flags().MarkHidden("environment")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := s.Begin(cmd.Context()); err != nil {
			return err
		}
		if s.Environment != "" {
			return errPlanNamesEnvironments
		}
		shards := fleet.Shards{Config: s.ConfigDigest()}
		for _, path := range paths {
			name, data, err := s.ReadArgument("shard", path)
			if err == nil {
				err = shards.Read(name, data)
			}
			if err != nil {
				return err
			}
		}
		r := s.NewReport()
		shards.Merge(r)
		return s.Finish(cmd.Context(), r)
	}
	return cmd
}
