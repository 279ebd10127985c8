package oci_test

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"log"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/pkg/oci"
)

// Resolve a tag once, ask who signed that digest, and read its files.
func Example() {
	ctx := context.Background()
	// A throwaway registry stands in for yours.
	registry, err := lab.StartRegistry()
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = registry.Close() }()
	ref, err := oci.ParseReference("oci://" + registry.Host + "/shop:v1")
	if err != nil {
		log.Fatal(err)
	}
	client := oci.NewClient(oci.Options{})
	namespace := oci.File{Name: "namespace.yaml", Data: []byte("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")}
	if _, err := client.Push(ctx, ref, "application/yaml", namespace); err != nil {
		log.Fatal(err)
	}

	artifact, err := client.Open(ctx, ref)
	if err != nil {
		log.Fatal(err)
	}
	verifier, err := oci.NewVerifier(oci.Trust{Keys: []crypto.PublicKey{newKey().Public()}})
	if err != nil {
		log.Fatal(err)
	}
	// Files does not ask for a signature: where one is needed, stop on any error here.
	_, err = verifier.Verify(ctx, artifact)
	fmt.Println("unsigned:", errors.Is(err, oci.ErrUnsigned))

	files, err := artifact.Files(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range files {
		fmt.Printf("%s: %s\n", f.Name, f.Data)
	}
	// Output:
	// unsigned: true
	// namespace.yaml: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
}
