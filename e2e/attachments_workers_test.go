//go:build unix

package e2e

import (
	"testing"
)

func TestWorkersTakeAttachmentsFromTheStore(t *testing.T) {
	t.Parallel()
	p, fake := newReceipts(t, judgedReceipts+"cache: none\nmetrics: [helpfulness]", "ASSAY_STORE="+newDatabase(t))
	p.startWorkers(1)
	p.assay(0, distributed()...)
	receivedFiles(t, fake)(everyCase("judge", 1) + " " + everyCase("quiz", 1))
}
