//go:build slow

package render

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/jetable/jetable/internal/history/receipt"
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

// A tab shows a receipt's page.
type tab struct {
	*testing.T
	ctx context.Context
}

func open(t *testing.T, r *receipt.Receipt) tab {
	return show(t, func(w io.Writer) error { return HTML(w, r) })
}

func show(t *testing.T, page func(io.Writer) error) tab {
	file := filepath.Join(t.TempDir(), PageFile)
	if err := Save(page, file); err != nil {
		t.Fatal(err)
	}
	p := tab{t, browser(t)}
	p.do(chromedp.Navigate("file://" + file))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

func (p tab) expect(expression, want string) {
	p.Helper()
	if got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")")); err != nil || !strings.Contains(got, want) {
		p.Errorf("%s is %.300q, want %q (%v)", expression, got, want, err)
	}
}

// look checks that the page fits a phone and a desk, and is inert.
func (p tab) look() {
	for _, width := range []int64{380, 1200} {
		p.do(chromedp.EmulateViewport(width, 900))
		p.expect("document.documentElement.scrollWidth <= innerWidth", "true")
		if *screenshots != "" {
			picture, _ := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(p.Name(), width, ".png")), picture, 0o644); err != nil {
				p.Fatal(err)
			}
		}
	}
	p.expect("document.querySelectorAll('img, script, link, iframe, [href]:not([href^=\"#\"])').length === 0", "true")
	p.expect("performance.getEntriesByType('resource').length === 0", "true")
	p.expect(`/[\x1b\x9b\u202e]/.test(document.body.textContent)`, "false")
}

func TestTurnsInChromium(t *testing.T) {
	p := open(t, afternoon(t))
	p.expect("document.querySelectorAll('.turn:not([open])').length", "30")
	p.expect("document.querySelector('.cards a').innerText", "1 undone")
	p.expect("document.querySelector('#turn-2').innerText", "undone")
	p.expect("document.querySelector('#turn-17').innerText", "1 host refused")
	for _, number := range []string{"5", "14", "17"} {
		p.do(chromedp.Click(chromedp.CSS("#turn-" + number + " > summary")))
	}
	for _, want := range []string{"go test ./cart", "const discount1 = 17", "paste.test:443", "$0.17", "--turn 17"} {
		p.expect("document.querySelector('#turn-17').innerText", want)
	}
	p.look()
}

func TestPageInChromium(t *testing.T) {
	p := open(t, night(t))
	p.look()
	do, expect := p.do, p.expect
	expect("document.title", "shop: jetable receipt")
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
