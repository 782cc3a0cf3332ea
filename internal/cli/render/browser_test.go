//go:build slow

package render

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

func browser(t *testing.T) context.Context {
	profile := t.TempDir()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.NoInheritEnv, chromedp.Env("HOME="+profile, "PATH="+os.Getenv("PATH")),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() { _ = chromedp.Cancel(ctx); closeBrowser(); stop() })
	return ctx
}

func TestPageInChromium(t *testing.T) {
	file, err := SaveHTML(night(t))
	if err != nil {
		t.Fatal(err)
	}
	ctx := browser(t)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, steps...); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(expression, want string) {
		t.Helper()
		if got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")")); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s is %.300q, want %q (%v)", expression, got, want, err)
		}
	}
	do(chromedp.Navigate("file://" + file))
	for _, width := range []int64{380, 1200} {
		do(chromedp.EmulateViewport(width, 900))
		expect("document.documentElement.scrollWidth <= innerWidth", "true")
		if *screenshots != "" {
			picture, _ := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(width, ".png")), picture, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	expect("document.title", "shop: jetable receipt")
	expect("document.querySelectorAll('img, script, link, iframe, [href]:not([href^=\"#\"])').length === 0", "true")
	expect("performance.getEntriesByType('resource').length === 0", "true")
	expect(`/[\x1b\x9b\u202e]/.test(document.body.textContent)`, "false")
	expect("[...document.querySelectorAll('#timeline svg')].filter(lane => lane.getBBox().width > 0).length", "5")
	expect("document.querySelector('.moments li:last-child').innerText", "exit status 124")
	expect("document.querySelector('#changed').innerText", `<img src=x onerror="document.title='owned'">\x1b[2J`)
	expect("document.querySelector('#changed').innerText", "sum += item.Price * item.Count")
	expect("document.querySelector('#changed').textContent", "5 more lines")
	expect("document.querySelector('#held').innerText", "go vet")
	expect("document.querySelector('#reached').innerText", "10.8 MB")
	expect("document.querySelector('#refused').innerText", "--allow paste.test")

	expect("document.querySelector('#read').innerText.includes('file007')", "false")
	do(chromedp.Click(chromedp.CSS("#read summary")))
	expect("document.querySelector('#read').innerText", "file007")
}
