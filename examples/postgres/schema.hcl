schema "public" {}

enum "state" {
  schema = schema.public
  values = ["open", "closed"]
}

table "tickets" {
  schema = schema.public
  column "id" {
    type = bigint
    identity { generated = ALWAYS }
  }
  column "owner" { type = text }
  column "state" {
    type    = enum.state
    default = "open"
  }
  primary_key { columns = [column.id] }
  index "one_open_ticket" {
    unique  = true
    columns = [column.owner]
    where   = "state = 'open'"
  }
}
