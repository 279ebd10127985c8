package facts_test

import (
	"fmt"
	"log"
	"os"

	"github.com/releaseproof/releaseproof/pkg/facts"
)

// Checks are judged against a snapshot. This one is a file from "kubectl variant-facts snapshot -o yaml";
// Collect gives the same from a live cluster.
func Example() {
	data, err := os.ReadFile("testdata/snapshot-v1.yaml")
	if err != nil {
		log.Fatal(err)
	}
	snapshot, err := facts.Parse("snapshot-v1.yaml", data)
	if err != nil {
		log.Fatal(err)
	}
	for _, check := range []facts.Check{
		{Nodes: &facts.NodeCheck{GPU: true, Accelerator: "H100"}},
		{Object: &facts.ObjectCheck{Kind: "Secret", Namespace: "shop", Name: "database", Keys: []string{"user", "password"}}},
	} {
		for _, f := range check.Evaluate(snapshot, facts.Options{}) {
			fmt.Printf("%s %s: %s\n", f.Result, f.Object, f.Message)
		}
	}
	// Output:
	// pass Node gpu-1: the accelerator is NVIDIA-H100-80GB-HBM3
	// fail Secret shop/database: lacks user
}
