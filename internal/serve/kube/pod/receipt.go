package pod

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/local"
)

// maxHistory is the most bytes in a reply that has a receipt, or logs.
const maxHistory = 32 << 20

// history is a request for the receipt, or for the logs that Logs chooses.
type history struct {
	Logs *service.LogQuery `json:"logs,omitempty"`
}

type historyReply struct {
	Report *receipt.Report `json:"report,omitempty"`
	Logs   []service.Log   `json:"logs,omitzero"`
}

func (c Client) history(ctx context.Context, h history) (historyReply, error) {
	answer, err := c.ask(ctx, request{History: &h}, func(conn *tls.Conn) (reply, error) { return receiveUpTo(conn, maxHistory) })
	if err == nil && answer.History.Report == nil && answer.History.Logs == nil {
		err = service.Conflict.Errorf("this sandbox's pod is of an older jetable, which keeps no receipt")
	}
	return answer.History, err
}

// Receipt returns the sandbox's.
func (c Client) Receipt(ctx context.Context) (*receipt.Report, error) {
	answer, err := c.history(ctx, history{})
	return answer.Report, err
}

// Logs returns those that q chooses.
func (c Client) Logs(ctx context.Context, q service.LogQuery) ([]service.Log, error) {
	answer, err := c.history(ctx, history{&q})
	return answer.Logs, err
}

func (h *held) history(ctx context.Context, asked history) reply {
	var answer historyReply
	s, err := h.Get(ctx, h.id)
	if err == nil && asked.Logs != nil {
		answer.Logs, err = h.Logs(ctx, s.Owner, h.id, *asked.Logs)
	} else if err == nil {
		answer.Report, err = h.Receipt(ctx, s.Owner, h.id)
	}
	r := replyOf(s, err)
	r.History = answer
	return r
}

// In an archive a receipt is under its sandbox's ID, so that no fork takes it for its own.
func packedReceipt(c local.Config, id string) string {
	return filepath.Join(folder(c.Dirs), "receipt-"+id)
}

func packReceipt(c local.Config, id string) error {
	return os.CopyFS(packedReceipt(c, id), os.DirFS(c.ReceiptDir(id)))
}

func unpackReceipt(c local.Config, id string) error {
	err := errors.Join(os.MkdirAll(filepath.Dir(c.ReceiptDir(id)), 0o700), os.Rename(packedReceipt(c, id), c.ReceiptDir(id)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
