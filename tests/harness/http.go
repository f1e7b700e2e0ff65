package harness

import (
	"io"
	"net/http"

	"github.com/stretchr/testify/require"
)

// Get sends a GET, after any edits to it, and returns the whole answer.
func Get(t T, client *http.Client, url string, edits ...func(*http.Request)) (status int, body string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	for _, edit := range edits {
		edit(request)
	}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}
