package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// startKubelet starts a stand-in that reports pending pods as running and ready. It touches no pod twice,
// so a status that a test writes stays. The function it returns stops it.
func startKubelet(config *rest.Config) (func(), error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	pods := client.Resource(corev1.SchemeGroupVersion.WithResource("pods"))
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			startPendingPods(ctx, pods)
			time.Sleep(pollInterval)
		}
	}()
	return func() {
		cancel()
		<-stopped
	}, nil
}

// startPendingPods returns when the watch ends. A new watch begins with every pod that is still pending,
// so an update that failed is tried again then, or at the pod's next change.
func startPendingPods(ctx context.Context, pods dynamic.NamespaceableResourceInterface) {
	watcher, err := pods.Watch(ctx, metav1.ListOptions{
		FieldSelector:  "status.phase=Pending",
		TimeoutSeconds: new(int64(5)),
		// Start from the server's cache. An old etcd cannot tell the server when that cache is current.
		ResourceVersion: "0",
	})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if pod, ok := event.Object.(*unstructured.Unstructured); ok && (event.Type == watch.Added || event.Type == watch.Modified) {
			_ = startPod(ctx, pods.Namespace(pod.GetNamespace()), pod)
		}
	}
}

func startPod(ctx context.Context, pods dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pod); err != nil {
		return err
	}
	// A pending pod with container statuses is a test's picture of, say, a failed image pull.
	if len(pod.Status.ContainerStatuses) > 0 || len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(runningStatus(&pod, metav1.Now()))
	if err != nil {
		return err
	}
	object.Object["status"] = status
	_, err = pods.UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: "kubelet"})
	return err
}

func runningStatus(pod *corev1.Pod, now metav1.Time) *corev1.PodStatus {
	status := &corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &now, QOSClass: pod.Status.QOSClass}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.InitContainers {
		state := runningContainer(container, now)
		if isSidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways; !isSidecar {
			state.Started = new(false)
			state.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}}
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, state)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, runningContainer(container, now))
	}
	return status
}

func runningContainer(container corev1.Container, now metav1.Time) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:    container.Name,
		Image:   container.Image,
		ImageID: imageID(container.Image),
		Ready:   true,
		Started: new(true),
		State:   corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
	}
}

// imageID is repository@digest, as containerd reports it. An image that pins no digest gets one made from its name.
func imageID(image string) string {
	repository, digest, pinned := strings.Cut(image, "@")
	if !pinned {
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image)))
	}
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository = repository[:colon]
	}
	return repository + "@" + digest
}
