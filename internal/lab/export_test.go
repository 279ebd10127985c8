package lab

import "testing"

// UsePortOnce makes the next cluster's first attempt use the given port: 0 and 1 are etcd's, 2 is the API server's.
// It returns the count of attempts.
func UsePortOnce(t *testing.T, index int, port string) *int {
	t.Helper()
	attempts := new(0)
	choosePorts = func(count int) ([]string, error) {
		ports, err := freePorts(count)
		if *attempts++; *attempts == 1 && err == nil {
			ports[index] = port
		}
		return ports, err
	}
	t.Cleanup(func() { choosePorts = freePorts })
	return attempts
}
