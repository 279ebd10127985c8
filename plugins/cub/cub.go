// Package cub serves the four commands from one binary, as a plugin of ConfigHub's cub.
package cub

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/releaseproof/releaseproof/internal/cli"
	"github.com/releaseproof/releaseproof/plugins/releasepull"
	"github.com/releaseproof/releaseproof/plugins/releasereceipts"
	"github.com/releaseproof/releaseproof/plugins/rolloutaudit"
	"github.com/releaseproof/releaseproof/plugins/variantfacts"
)

// ManifestName is the file that tells cub which commands a plugin has.
const ManifestName = "cub-plugin.yaml"

// Plugins are the four commands, in the order in which a release meets them.
var Plugins = []cli.Plugin{releasepull.Plugin, variantfacts.Plugin, rolloutaudit.Plugin, releasereceipts.Plugin}

type manifest struct {
	Name     string    `json:"name"`
	Version  string    `json:"version"`
	Commands []command `json:"commands"`
}

type command struct {
	Name       string `json:"name"`
	Summary    string `json:"summary"`
	Entrypoint string `json:"entrypoint"`
	// cub puts Args before the user's own.
	Args []string `json:"args"`
}

// Manifest returns the manifest for a binary of a name.
func Manifest(entrypoint, version string) ([]byte, error) {
	m := manifest{Name: "releaseproof", Version: version}
	for _, p := range Plugins {
		m.Commands = append(m.Commands, command{p.Name, p.Summary(), entrypoint, []string{p.Name}})
	}
	return yaml.Marshal(m)
}

// Run takes the whole command line, and returns the exit code.
func Run(argv []string) int {
	args := argv[1:]
	if hook := os.Getenv("CUB_PLUGIN_HOOK"); len(args) == 0 && (hook == "install" || hook == "upgrade") {
		// cub saves the binary under a name of its own choice.
		if err := install(os.Getenv("CUB_PLUGIN_DIR"), filepath.Base(argv[0])); err != nil {
			fmt.Fprintln(os.Stderr, "error:", err)
			return cli.ExitNoVerdict
		}
		return cli.ExitPass
	}
	// A shell asks for completions with a hidden command in front of the plugin's name.
	at := 0
	if len(args) > 2 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		at = 1
	}
	for _, p := range Plugins {
		if len(args) > at && args[at] == p.Name {
			return p.Run("cub", slices.Delete(slices.Clone(args), at, at+1))
		}
	}
	return cli.Plugin{Name: "releaseproof", New: newOverview}.Run("cub", args)
}

func install(dir, entrypoint string) error {
	if dir == "" {
		return errors.New("CUB_PLUGIN_DIR is not set; install this with cub plugin install")
	}
	data, err := Manifest(entrypoint, cli.Version())
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ManifestName), data, 0o644)
}

// newOverview is what the binary shows when it is run by itself.
func newOverview(*cli.Env) *cobra.Command {
	var commands []*cobra.Command
	for _, p := range Plugins {
		commands = append(commands, cli.Group(&cobra.Command{Use: p.Name, Short: p.Summary()}))
	}
	return cli.Group(&cobra.Command{
		Use:     "releaseproof",
		Short:   "Tell, with signed evidence, whether a cluster runs exactly the approved release",
		Example: "  cub plugin install ./cub-releaseproof\n  cub rollout-audit my-space --kube-context prod",
	}, commands...)
}
