package script

import (
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/subprocess"
)

// pools lets scorers with the same settings share subprocesses. A thousand cases may each have a check of their own, and
// must not start a thousand processes.
var pools = struct {
	sync.Mutex
	open map[string]*sharedPool
}{open: map[string]*sharedPool{}}

type sharedPool struct {
	*subprocess.Pool
	users int
}

// acquirePool returns the pool for a configuration, and a function that releases it. version is the content of the scorer's file,
// so that an edited file gets a new pool.
func acquirePool(config subprocess.Config, version []byte) (*subprocess.Pool, func() error) {
	key := eval.Fingerprint(config, version)
	pools.Lock()
	defer pools.Unlock()
	pool := pools.open[key]
	if pool == nil {
		pool = &sharedPool{Pool: subprocess.NewPool(config)}
		pools.open[key] = pool
	}
	pool.users++
	return pool.Pool, sync.OnceValue(func() error {
		pools.Lock()
		pool.users--
		last := pool.users == 0
		if last {
			delete(pools.open, key)
		}
		pools.Unlock()
		if !last {
			return nil
		}
		return pool.Close()
	})
}
