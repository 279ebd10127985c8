// Command kubectl-variant_facts is "kubectl variant-facts".
package main

import "github.com/releaseproof/releaseproof/plugins/variantfacts"

func main() { variantfacts.Plugin.Main() }
