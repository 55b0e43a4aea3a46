package demo

import (
	"time"

	"driftsweep/internal/sim"
)

// Morning lets anyone write to a bucket after the night's sweep, and returns the event that EventBridge delivers.
func Morning(e *sim.Estate, now time.Time) string {
	const bucket = "example-storefront-assets"
	stack := e.Stack("storefront")
	stack.ByHand = append(stack.ByHand, &sim.Resource{Type: "AWS::S3::BucketPolicy", Expected: `{"Bucket":"` + bucket + `","PolicyDocument":` +
		`{"Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:PutObject","Resource":"arn:aws:s3:::` + bucket + `/*"}]}}`})
	return sim.Event{
		Account: stack.Account, Region: stack.Region, Source: "s3.amazonaws.com", Name: "PutBucketPolicy",
		Principal: "arn:aws:sts::" + stack.Account + ":assumed-role/Administrator/on-call", Time: now,
	}.OnEventBridge(`{"bucketName":"` + bucket + `"}`)
}
