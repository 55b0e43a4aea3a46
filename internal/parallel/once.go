package parallel

// Once is sync.OnceValues for work that sleeps. Callers wait on a channel, which lets virtual time go on.
func Once[T any](work func() (T, error)) func() (T, error) {
	var (
		value T
		err   error
	)
	turn := make(chan struct{}, 1)
	turn <- struct{}{}
	return func() (T, error) {
		if _, first := <-turn; first {
			defer close(turn)
			value, err = work()
		}
		return value, err
	}
}
