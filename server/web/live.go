package web

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"sync"
	"time"
)

//go:embed page/index.html page/live.js page/live.css page/icon.svg
var page embed.FS

// reuseTime bounds what any number of open pages cost the cluster.
const reuseTime = 500 * time.Millisecond

func pageFiles() http.Handler {
	files, _ := fs.Sub(page, "page") // it fails only on a malformed name
	return http.FileServerFS(files)
}

func (s *Site) liveData() http.Handler {
	var (
		mu    sync.Mutex
		taken time.Time
		data  []byte
		err   error
	)
	latest := func() ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(taken) >= reuseTime {
			data, err = json.Marshal(s.Live())
			taken = time.Now()
		}
		return data, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		body, err := latest()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})
}
