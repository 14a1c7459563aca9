package work

import "testing"

//go:noinline
func sum(n int) (total int) {
	for i := 0; i < n; i++ {
		total += i
	}
	return
}

func run(b *testing.B, n int) {
	for i := 0; i < b.N; i++ {
		sum(n)
	}
}

func BenchmarkSum(b *testing.B) {
	b.Run("1000", func(b *testing.B) { run(b, 1000) })
	b.Run("2000", func(b *testing.B) { run(b, 2000) })
}
