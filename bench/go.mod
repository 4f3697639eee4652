module example.com/gatepool/bench

go 1.26.0

replace example.com/gatepool => ../

require (
	example.com/gatepool v0.0.0
	github.com/alitto/pond/v2 v2.7.1
	github.com/bytedance/gopkg v0.2.0
	github.com/cloudwego/gopkg v0.1.4
	github.com/gammazero/workerpool v1.3.0
	github.com/go-pkgz/pool v0.9.0
	github.com/panjf2000/ants/v2 v2.12.1
	github.com/sourcegraph/conc v0.3.0
	github.com/stretchr/testify v1.12.1
	go.uber.org/atomic v1.12.0
	golang.org/x/sync v0.25.0
)

require (
	github.com/gammazero/deque v1.2.2 // indirect
	github.com/petermattis/goid v0.0.0-20261130150734-ea4830277a12 // indirect
	go.uber.org/multierr v1.9.0 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
)
