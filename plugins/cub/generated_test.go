package cub_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/releaseproof/releaseproof/internal/allow"
	"github.com/releaseproof/releaseproof/internal/capture"
	"github.com/releaseproof/releaseproof/internal/cli"
	"github.com/releaseproof/releaseproof/internal/config"
	"github.com/releaseproof/releaseproof/internal/fleet"
	"github.com/releaseproof/releaseproof/internal/policy"
	"github.com/releaseproof/releaseproof/internal/preflight"
	"github.com/releaseproof/releaseproof/internal/promotion"
	"github.com/releaseproof/releaseproof/pkg/facts"
	"github.com/releaseproof/releaseproof/pkg/report"
	"github.com/releaseproof/releaseproof/plugins/cub"
)

var update = flag.Bool("update", false, "rewrite the generated files")

// This package holds all four plugins, so what is generated from them is checked here.
func TestGeneratedFilesAreCurrent(t *testing.T) {
	files := map[string]string{"docs/commands.md": commandReference()}
	for _, plugin := range cli.PluginNames {
		name, text := cli.Completer(plugin, "linux")
		files["completions/"+name] = text
	}
	for _, shell := range cli.Shells {
		script, err := cli.ShellScript(shell)
		if err != nil {
			t.Fatal(err)
		}
		files["completions/releaseproof."+shell] = script
	}
	for kind, value := range map[string]any{
		report.Kind: report.Report{}, fleet.PlanKind: fleet.Plan{}, allow.Kind: allow.File{}, config.Kind: config.File{},
		policy.Kind: policy.File{}, promotion.KindExpected: promotion.ExpectedChanges{}, preflight.KindBindings: preflight.Bindings{},
		capture.Kind: capture.File{}, "ClusterSnapshot": facts.Snapshot{},
	} {
		files["docs/schemas/"+kind+".json"] = schemaOf(t, kind, value)
	}
	for name, want := range files {
		file, mode := filepath.Join("..", "..", name), fs.FileMode(0o644)
		if strings.HasPrefix(want, "#!") {
			mode = 0o755
		}
		if *update {
			if err := os.WriteFile(file, []byte(want), mode); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("%s is stale; run make generate", name)
		}
	}
}

func schemaOf(t *testing.T, kind string, value any) string {
	reflector := jsonschema.Reflector{
		Anonymous: true, ExpandedStruct: true,
		// Later versions add fields to reports. In a file that people write, an unknown key is a mistake.
		AllowAdditionalProperties: kind == report.Kind,
		Namer: func(t reflect.Type) string {
			if t.Name() == "" {
				return ""
			}
			return path.Base(t.PkgPath()) + "." + t.Name()
		},
	}
	schema := reflector.Reflect(value)
	schema.Title = kind
	for name, constant := range map[string]string{"apiVersion": report.APIVersion, "kind": kind} {
		property, _ := schema.Properties.Get(name)
		property.Const = constant
	}
	encoded, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded) + "\n"
}

// sharedFlags are described once, under the title of the first group whose flags a command has.
var sharedFlags = []struct{ title, names string }{
	{"Output", "output strict"},
	{"Receipt", "receipts signing-key environment config"},
	{"Cluster", "kubeconfig context namespace as request-timeout"},
	{"Registry", "plain-http ca-file"},
	{"Signature", "key certificate-identity certificate-identity-regexp certificate-oidc-issuer certificate-oidc-issuer-regexp trusted-root bundle"},
	{"Approval", "approvals approver-key min-approvals approvals-head confighub-approval"},
}

func commandReference() string {
	var out, shared bytes.Buffer
	out.WriteString("# Commands\n\n`make generate` writes this page from the commands' own help. Under cub, type `cub` for `kubectl`, and\n`--kube-context` for `--context`.\n")
	model := cub.Plugins[2].Command(&cli.Env{Launcher: "kubectl"})
	var describe func(cmd *cobra.Command, depth string)
	describe = func(cmd *cobra.Command, depth string) {
		text, _, _ := strings.Cut(cmd.Long, "\n\n"+cli.ReleaseHelp)
		if text == "" {
			text = cmd.Short + "."
		}
		fmt.Fprintf(&out, "\n%s %s\n\n%s\n", depth, strings.TrimSuffix(cmd.UseLine(), " [flags]"), text)
		if cmd.Example != "" {
			fmt.Fprintf(&out, "\n```sh\n%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
		}
		var groups []string
		listed := map[string]bool{}
		for _, group := range sharedFlags {
			names, hasAll := strings.Fields(group.names), true
			for _, name := range names {
				own := cmd.Flags().Lookup(name)
				hasAll = hasAll && own != nil && !own.Hidden && own.Usage == model.Flags().Lookup(name).Usage || hasAll && own != nil && name == "output"
			}
			for _, name := range names {
				listed[name] = hasAll
			}
			if hasAll {
				groups = append(groups, fmt.Sprintf("[%s](#%s-flags)", strings.ToLower(group.title), strings.ToLower(group.title)))
			}
		}
		writeFlags(&out, cmd, func(name string) bool { return !listed[name] })
		if len(groups) > 0 {
			fmt.Fprintf(&out, "\nShared flags: %s.\n", strings.Join(groups, ", "))
		}
		for _, sub := range cmd.Commands() {
			if sub.Name() != "completion" || cmd.Name() == model.Name() {
				describe(sub, "###")
			}
		}
	}
	fmt.Fprintf(&out, "\n%s\n", cli.ReleaseHelp)
	for _, plugin := range cub.Plugins {
		describe(plugin.Command(&cli.Env{Launcher: "kubectl"}), "##")
	}
	for _, group := range sharedFlags {
		fmt.Fprintf(&shared, "\n### %s flags\n", group.title)
		writeFlags(&shared, model, func(name string) bool { return strings.Contains(" "+group.names+" ", " "+name+" ") })
	}
	return out.String() + "\n## Shared flags\n" + shared.String()
}

func writeFlags(out *bytes.Buffer, cmd *cobra.Command, wanted func(name string) bool) {
	header := "\n| Flag | Meaning |\n|---|---|\n"
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden || !wanted(f.Name) {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !strings.Contains(" false 0 0s [] ", " "+f.DefValue+" ") && f.DefValue != "" {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(out, "%s| `%s` | %s |\n", header, name, strings.ReplaceAll(usage, "|", `\|`))
		header = ""
	})
}
