//go:build external

package monitoring

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/tests/harness"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the live page; the cluster's has half a minute of traffic")

// browserShell has the page's script, the one that looks at it, and Playwright.
func browserShell(t *testing.T) harness.Shell {
	return harness.Shell{Dir: harness.Workspace(t, "server/web/page", "tests/monitoring/browser")}
}

func TestPageScriptsPassLintAndTypeChecks(t *testing.T) {
	t.Parallel()
	shell := browserShell(t)
	shell.Run(t, "node_modules/.bin/eslint", "--max-warnings=0", ".")
	shell.Run(t, "node_modules/.bin/tsc")
}

// A browser is Chromium, behind look.mjs.
type browser struct {
	addr      string
	clipboard sync.Mutex
}

func startBrowser(t *testing.T) *browser {
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	p := harness.Spawn(t, "node", filepath.Join(browserShell(t).Dir, "look.mjs"), chromium)
	t.Cleanup(func() { p.Signal(syscall.SIGTERM) }) // at which Playwright closes Chromium
	return &browser{addr: "127.0.0.1:" + p.WaitLog(`"port":(\d+)`)[0]}
}

// A tab shows one node's page.
type tab struct {
	*browser
	t    *testing.T
	node *harness.Node
	// traffic is sent again and again while the test waits for the page.
	traffic func()
}

func (b *browser) open(t *testing.T, node *harness.Node) *tab {
	page := url.URL{Scheme: "http", Host: node.HTTPAddr}
	if node.Password != "" {
		page.User = url.UserPassword("anyone", node.Password)
	}
	tab := &tab{browser: b, t: t, node: node, traffic: func() {}}
	tab.do("open", page.String())
	tab.await("#link", "reporting")
	return tab
}

// do has look.mjs do something. The traffic goes on meanwhile, or the incident might end under its hands.
func (b *tab) do(action string, args ...string) string {
	b.t.Helper()
	body, err := json.Marshal(append([]string{}, args...))
	require.NoError(b.t, err)
	var reply []byte
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = post(b.t.Context(), "http://"+b.addr+"/"+b.node.HTTPAddr+"/"+action, body)
		done <- err
	}()
	for ticks := time.Tick(100 * time.Millisecond); ; b.traffic() {
		select {
		case err := <-done:
			require.NoError(b.t, err)
			return string(reply)
		case <-ticks:
		}
	}
}

func post(ctx context.Context, url string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, reply)
	}
	return reply, err
}

func (b *tab) text(selector string) string { return b.do("text", selector) }

// await waits until a part of the page shows all of wants, and returns its text.
func (b *tab) await(selector string, wants ...string) (text string) {
	b.t.Helper()
	harness.Eventually(b.t, fmt.Sprintf("%s to show %q", selector, wants), func() error {
		b.traffic()
		text = b.text(selector)
		for _, want := range wants {
			if !strings.Contains(text, want) {
				time.Sleep(150 * time.Millisecond)
				return fmt.Errorf("it shows %q", text)
			}
		}
		return nil
	})
	return text
}

// copy returns the caption of the command that has some text, and what copying it puts on the clipboard.
func (b *tab) copy(text, by string) (caption, command string) {
	b.clipboard.Lock()
	defer b.clipboard.Unlock()
	caption, command, _ = strings.Cut(b.do("copy", text, by), "\n")
	return caption, command
}

// paste copies a command with the keyboard, and gives it to the reader that its caption names.
// Each pair of replacements is a placeholder and what to put for it.
func (b *tab) paste(text string, replacements ...string) string {
	b.t.Helper()
	caption, command := b.copy(text, "keyboard")
	command = strings.NewReplacer(replacements...).Replace(command)
	programs := b.t.TempDir()
	require.NoError(b.t, os.Symlink(harness.Binary(b.t), filepath.Join(programs, "corral")))
	require.NoError(b.t, os.Symlink(harness.Tool(b.t, harness.Redis7, "redis-cli"), filepath.Join(programs, "redis-cli")))
	shell := harness.Shell{Env: []string{"PATH=" + programs + ":" + os.Getenv("PATH")}, Stdin: command + "\n"}
	if strings.Contains(caption, "CORRAL_PASSWORD") {
		shell.Env = append(shell.Env, "CORRAL_PASSWORD="+b.node.Password)
	}
	if strings.HasPrefix(caption, "In a shell") {
		return shell.Run(b.t, "bash")
	}
	if strings.HasSuffix(caption, "--askpass") {
		shell.Stdin = b.node.Password + "\n" + shell.Stdin
	}
	return strings.TrimSpace(shell.Run(b.t, "bash", "-c", strings.TrimPrefix(caption, "In ")))
}

// audit checks contrast and layout, wide and at 320 px, and that the page has raised no error.
func (b *tab) audit(moment string) {
	b.t.Helper()
	picture := ""
	if *screenshots != "" {
		picture = filepath.Join(*screenshots, path.Base(b.t.Name())+"-"+moment)
	}
	assert.Empty(b.t, b.do("audit", picture))
}

func TestAShellReadsAnyQuotedNameBack(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	pieces := append(strings.Split("a7=~'\"\\$`!*?#&;|(){} \n\r\t商🔥\u202e", ""), "\xff", "$(id)")
	var names, quoted []string
	for range 1000 {
		var name strings.Builder
		for range r.IntN(6) {
			name.WriteString(pieces[r.IntN(len(pieces))])
		}
		names = append(names, name.String())
		quoted = append(quoted, commands.ShellQuote(name.String()))
	}
	script := `printf '%s\0' ` + strings.Join(quoted, " ")
	require.NotContains(t, script, "\n")
	require.Equal(t, strings.Join(names, "\x00")+"\x00", harness.Shell{Stdin: script}.Run(t, "bash"))
}
