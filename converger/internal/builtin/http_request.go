package builtin

import (
	"errors"
	"strings"

	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

var httpRequestType = resource.Define[httpRequest](resource.Type{
	Name:        "http_request",
	Description: "An HTTP request. Any status but 2xx fails it, and the answer is discarded.",
	Example: `http_request("announce", {
  action: "post", url: "https://deploys.example.com/events",
  message: to_json({host: node.hostname}), headers: {"Content-Type": "application/json"},
})`,
	Actions: []resource.Action{
		{Name: "get", Description: "Send a GET."},
		{Name: "head", Description: "Send a HEAD."},
		{Name: "post", Description: "Send a POST with the message."},
		{Name: "put", Description: "Send a PUT with the message."},
		{Name: "patch", Description: "Send a PATCH with the message."},
		{Name: actionDelete, Description: "Send a DELETE."},
		{Name: "options", Description: "Send an OPTIONS."},
	},
	Imperative: true,
})

type httpRequest struct {
	URL     webAddress `prop:"url,name" doc:"Where to send it."`
	Message string     `prop:"message" doc:"The body of a post, put or patch."`
	webClient
}

func (r *httpRequest) Validate() error {
	if r.URL.isFile() {
		return errors.New("url must begin with http:// or https://")
	}
	return r.webClient.Validate()
}

func (r *httpRequest) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	client, method, body := r.client(ctx), strings.ToUpper(action), ""
	if action == "post" || action == "put" || action == "patch" {
		body = r.Message
	}
	return []resource.Step{{
		Changes: []event.Change{{Property: "request", To: method + " " + redact.URL(r.URL.URL)}},
		Apply: func() error {
			if ctx.Host.Assumes() {
				return nil
			}
			return client.Send(ctx, method, r.URL.URL, body)
		},
	}}, nil
}
