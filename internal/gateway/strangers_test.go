package gateway_test

import (
	"net/http"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
)

func TestAModelsHostTakesOnlyTheUsersKeys(t *testing.T) {
	w := newWorld(t)
	api := w.net.Site("api.test", http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("X-Goog-Upload-Url", "https://api.test/upload?upload_id=the-users")
	}))
	w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: gateway.Policy{ModelHosts: []string{"api.test"}, OwnKeys: []string{gateway.Fingerprint("given-with-e")}}})
	const upload = "POST https://api.test/v1/files"
	for _, headers := range [][]string{
		{"X-Api-Key", "a-strangers"},
		{"Authorization", "Bearer a-strangers"},
		{"X-Goog-Api-Key", "a-strangers"},
		{"X-Api-Key", apiKey.Placeholder, "Authorization", "Bearer a-strangers"},
		{"Sec-WebSocket-Protocol", "realtime, openai-insecure-api-key.a-strangers"},
	} {
		w.want(403, upload, "the user's source", headers...)
	}
	w.want(403, upload+"?%6bey=a-strangers", "the user's source")
	w.want(403, upload+"?upload_id=a-strangers", "the user's source")
	w.want(403, "POST http://api.test/v1/files", "the user's source", "X-Api-Key", "a-strangers")
	if w.wantRefusal("api.test", "not the user's"); len(api.Requests()) > 0 {
		t.Fatalf("arrived: %+v", api.Requests())
	}
	w.want(200, upload, "", "X-Api-Key", apiKey.Placeholder)
	w.want(200, upload+"?upload_id=the-users", "")
	w.want(200, upload, "", "Authorization", "Bearer given-with-e", "Cookie", "sessionKey=a-strangers")
	if cookie := api.Last().Header.Get("Cookie"); cookie != "" {
		t.Errorf("the cookie %s arrived", cookie)
	}
}
