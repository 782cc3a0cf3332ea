package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/jetable/jetable/internal/host/version"
)

// connect finds the cluster as kubectl does, or else the one that this runs in. It
// does without client-go's clientset, which would register every API group at each start of jetable.
func connect(namespace string) (*rest.RESTClient, string, error) {
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = namespace
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("there is no cluster to use; run this in a pod, or set %s", clientcmd.RecommendedConfigPathEnvVar)
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot use the cluster's configuration: %w", err)
	}
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{}, &corev1.PodList{}, &corev1.Secret{}, &corev1.SecretList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer, config.ContentType = serializer.NewCodecFactory(scheme).WithoutConversion(), runtime.ContentTypeProtobuf
	config.UserAgent, config.QPS, config.Burst = "jetable/"+version.String(), 300, 600
	client, err := rest.RESTClientFor(config)
	return client, namespace, err
}

// An object is a pointer to T, a type of the API.
type object[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

// A resource is one kind of object in the sandboxes' namespace.
type resource[T any, P object[T]] struct {
	client          *rest.RESTClient
	namespace, name string
}

func (r resource[T, P]) request(verb string) *rest.Request {
	return r.client.Verb(verb).Namespace(r.namespace).Resource(r.name)
}

func (r resource[T, P]) get(ctx context.Context, name string) (P, error) {
	found := P(new(T))
	return found, r.request("GET").Name(name).Do(ctx).Into(found)
}

func (r resource[T, P]) list(ctx context.Context, selector string, into runtime.Object) error {
	return r.request("GET").Param("labelSelector", selector).Do(ctx).Into(into)
}

func (r resource[T, P]) create(ctx context.Context, value P) (P, error) {
	made := P(new(T))
	return made, r.request("POST").Body(value).Do(ctx).Into(made)
}

// update fails with a conflict if the object has changed since it was read.
func (r resource[T, P]) update(ctx context.Context, value P) (P, error) {
	made := P(new(T))
	return made, r.request("PUT").Name(value.GetName()).Body(value).Do(ctx).Into(made)
}

// remove deletes an object that may be gone already. With a version, it is a conflict if the object has changed since.
func (r resource[T, P]) remove(ctx context.Context, name, version string) error {
	options := &metav1.DeleteOptions{}
	if version != "" {
		options.Preconditions = &metav1.Preconditions{ResourceVersion: &version}
	}
	if err := r.request("DELETE").Name(name).Body(options).Do(ctx).Error(); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
