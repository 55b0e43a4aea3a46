package awscloud

import (
	"context"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/aws"

	"driftsweep/internal/cloud"
)

// mostPages ends a list whose tokens never do.
const mostPages = 5000

var errEndlessList = &cloud.Error{Cause: cloud.Refused, Text: "AWS returned a list whose pages never end"}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// all follows one of the SDK's paginators to its end, and joins the items of its pages.
func all[Page, Options, Item any](ctx context.Context, pages paginator[Page, Options], items func(Page) []Item) ([]Item, error) {
	var list []Item
	for read := 0; pages.HasMorePages(); read++ {
		if read == mostPages {
			return nil, errEndlessList
		}
		page, err := plain(pages.NextPage(ctx))
		if err != nil {
			return nil, err
		}
		list = append(list, items(page)...)
	}
	return list, nil
}

// repeatsToken reports whether a page names itself as the next. The SDK would either ask for ever or stop there,
// and stopping could pass off part of a list as all of it.
func repeatsToken(request, reply any) bool {
	sent := pageToken(request)
	return sent != "" && sent == pageToken(reply)
}

func pageToken(message any) string {
	for _, name := range []string{"NextToken", "NextMarker", "Marker"} {
		if field := reflect.ValueOf(message).Elem().FieldByName(name); field.IsValid() {
			token, _ := field.Interface().(*string)
			return aws.ToString(token)
		}
	}
	return ""
}
