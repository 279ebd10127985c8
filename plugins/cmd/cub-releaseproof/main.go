// Command cub-releaseproof is "cub release-pull", "cub variant-facts", "cub rollout-audit" and
// "cub release-receipts".
package main

import (
	"os"

	"github.com/releaseproof/releaseproof/plugins/cub"
)

func main() { os.Exit(cub.Run(os.Args)) }
