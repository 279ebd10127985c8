package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// mayBeEmpty are kubectl's flags, for which scripts commonly pass nothing.
var mayBeEmpty = []string{"namespace", "kubeconfig", "skip"}

// refuseEmptyFlags catches --key "$UNSET", which would otherwise switch a check off in silence.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains(values, "") && !slices.Contains(mayBeEmpty, f.Name) {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// require refuses a command that lacks one of the named flags.
func require(cmd *cobra.Command, names []string) error {
	for _, name := range names {
		if !cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is missing; see %s --help", name, cmd.CommandPath())
		}
	}
	return nil
}
