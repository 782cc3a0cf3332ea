// Probe is all that the tests' container image holds.
//
//	probe serve DIR       serves a folder on port 80
//	probe get URL FILE    saves a page; $TOKEN or the build secret TOKEN is its bearer token
package main

import (
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	if os.Args[1] == "serve" {
		log.Fatal(http.ListenAndServe(":80", http.FileServer(http.Dir(os.Args[2]))))
	}
	request, err := http.NewRequest(http.MethodGet, os.Args[2], nil)
	check(err)
	mounted, _ := os.ReadFile("/run/secrets/TOKEN")
	if token := os.Getenv("TOKEN") + string(mounted); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	check(err)
	page, err := io.ReadAll(response.Body)
	check(err)
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", response.Status, page)
	}
	check(os.WriteFile(os.Args[3], page, 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
