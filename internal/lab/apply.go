package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// FieldManager is the manager that Apply writes as.
const FieldManager = "lab"

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// Apply applies each YAML document in order, server-side, taking over fields that others own.
// Namespaced objects that name no namespace go to the one given, or to "default". After a
// CustomResourceDefinition it waits until the new kind is served.
func (c *Cluster) Apply(ctx context.Context, namespace, yamlText string) error {
	objects, err := decodeObjects(yamlText)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.applyObject(ctx, cmp.Or(namespace, metav1.NamespaceDefault), object); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func decodeObjects(yamlText string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(yamlText))
	for number := 1; ; number++ {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil && len(document.Raw) > 0 {
			object := &unstructured.Unstructured{}
			err = object.UnmarshalJSON(document.Raw)
			objects = append(objects, object)
		}
		if err != nil {
			return nil, fmt.Errorf("YAML document %d is not a Kubernetes object: %w", number, err)
		}
	}
}

func (c *Cluster) applyObject(ctx context.Context, namespace string, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	served, err := c.discover(ctx, kind)
	if err != nil {
		return err
	}
	resource := c.client.Resource(kind.GroupVersion().WithResource(served.Name))
	var client dynamic.ResourceInterface = resource
	if served.Namespaced {
		client = resource.Namespace(cmp.Or(object.GetNamespace(), namespace))
	}
	if _, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: FieldManager, Force: true}); err != nil {
		return err
	}
	if kind.GroupKind() != definitionKind {
		return nil
	}
	return c.await(ctx, "its kind to be served", func(ctx context.Context) error {
		live, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		return c.checkServed(ctx, live)
	})
}

// checkServed asks discovery as well as the definition's status, because discovery follows a moment later.
func (c *Cluster) checkServed(ctx context.Context, live *unstructured.Unstructured) error {
	var definition struct {
		Spec struct {
			Group    string
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Served bool
			}
		}
		Status struct{ Conditions []metav1.Condition }
	}
	text, err := live.MarshalJSON()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &definition); err != nil {
		return err
	}
	if !meta.IsStatusConditionTrue(definition.Status.Conditions, "Established") {
		return fmt.Errorf("not established: %v", definition.Status.Conditions)
	}
	for _, version := range definition.Spec.Versions {
		if !version.Served {
			continue
		}
		kind := schema.GroupVersionKind{Group: definition.Spec.Group, Version: version.Name, Kind: definition.Spec.Names.Kind}
		if _, err := c.discover(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

// discover caches nothing, since tests add and remove kinds.
func (c *Cluster) discover(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	path := "/apis/" + kind.GroupVersion().String()
	if kind.Group == "" {
		path = "/api/" + kind.Version
	}
	var list metav1.APIResourceList
	body, err := c.get(ctx, adminUser, path)
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil && !errors.Is(err, errNotFound) {
		return metav1.APIResource{}, err
	}
	for _, resource := range list.APIResources {
		if isSubresource := strings.Contains(resource.Name, "/"); resource.Kind == kind.Kind && !isSubresource {
			return resource, nil
		}
	}
	return metav1.APIResource{}, fmt.Errorf("the cluster serves no %s in %s: check the apiVersion, or apply its CustomResourceDefinition first",
		kind.Kind, kind.GroupVersion())
}
