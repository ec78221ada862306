env "dev" {
  src = "file://schema.sql"
  dev = "docker://postgres/17/dev?search_path=public"
}
