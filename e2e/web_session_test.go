package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// startTLSProxy puts nginx in front of a server, with the manual's settings. It returns nginx's URL, and a client that trusts it.
func (p *project) startTLSProxy(server string) (string, *http.Client) {
	program, signer := testkit.Program(p.t, "nginx"), httptest.NewTLSServer(nil)
	signer.Close()
	key := testkit.Must(x509.MarshalPKCS8PrivateKey(signer.TLS.Certificates[0].PrivateKey))
	p.write("tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signer.Certificate().Raw}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	const guide = "docs/guides/deploy.md"
	_, location, _ := strings.Cut(projectFiles(p.t, guide)[guide], "```nginx\n")
	location, _, _ = strings.Cut(location, "```")
	address := fmt.Sprint("127.0.0.1:", unusedPort(p.t))
	p.write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen %s ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem; %s }
		}`, address, strings.Replace(location, "http://127.0.0.1:8470", server, 1)))
	p.startDaemon(exec.Command(program, "-p", p.dir, "-c", "nginx.conf", "-e", "stderr"))
	waitUntil(p.t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	client := signer.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return "https://" + address, client
}

func TestSessionsBehindATLSProxy(t *testing.T) {
	skipIfShort(t, "needs a browser and nginx")
	t.Parallel()
	p := newProject(t, append(fakellm.New(t, keywordJudge).Env(), "ASSAY_TOKEN=open sesame")...)
	p.write("golden.jsonl", quizCases(1))
	p.write("suite.yaml", "dataset_path: golden.jsonl"+monitoredSuite)
	server := p.startServer("--config", "suite.yaml")
	server.sendEvents(0, 1, "a terrible answer")
	server.awaitSamples(1)
	home, client := p.startTLSProxy(server.url)
	b := newBrowser(t, home, chromedp.IgnoreCertErrors)
	b.open("/production")
	b.focus("#token")
	b.press("open sesame\r")
	b.follow("Add to the golden set")
	b.focus("#expected")
	b.do(chromedp.KeyEvent("A <kind> answer,\ron two lines."))

	// Another tab signs out, after which a copy of the cookie is of no use.
	cookie := testkit.Must(chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})).Cookies[0]
	if !cookie.Secure || !cookie.HTTPOnly {
		t.Errorf("the cookie is %+v", cookie)
	}
	for _, step := range []struct {
		method, path string
		status       int
	}{
		{http.MethodGet, "/", http.StatusOK}, {http.MethodPost, "/signout", http.StatusSeeOther},
		{http.MethodGet, "/", http.StatusSeeOther},
	} {
		request := testkit.Must(http.NewRequest(step.method, home+step.path, nil))
		request.AddCookie(&http.Cookie{Name: cookie.Name, Value: cookie.Value})
		response, err := client.Do(request)
		testkit.Check(err)
		response.Body.Close()
		testkit.Equal(t, step.method+" "+step.path, response.StatusCode, step.status)
	}

	b.follow("Add to golden.jsonl")
	b.shows("main", "Your session has ended")
	b.focus("#token")
	b.press("open sesame\r")
	b.shows("#golden", "Added to golden.jsonl")
	output{t: t, stdout: p.read("golden.jsonl")}.says(`A <kind> answer,\non two lines.`)
	for _, message := range b.takeErrors() {
		output{t: t, stdout: message}.says("401")
	}
}

func TestTheMenuKeepsItsWordsWholeWithLargeTextOnAPhone(t *testing.T) {
	skipIfShort(t, "needs a browser")
	t.Parallel()
	b := newBrowser(t, newProject(t).startServer().url)
	b.do(chromedp.EmulateViewport(180, 370)) // A phone at twice the size of text has half the room.
	lines := evaluate[[]int](b, `[...document.querySelectorAll(".top nav a")].map((a) => {
		const range = document.createRange();
		range.selectNodeContents(a);
		return range.getClientRects().length;
	})`)
	testkit.Equal(t, "the lines of each entry", lines, []int{1, 1, 1, 1})
}
