package models

//ptah:schema:table name="shelves"
type Shelf struct {
	//ptah:schema:field name="id" type="SERIAL" primary
	ID int64
	//ptah:schema:field name="label" type="VARCHAR(40)" not_null unique
	Label string
}

//ptah:schema:table name="books"
type Book struct {
	//ptah:schema:field name="id" type="SERIAL" primary
	ID int64
	//ptah:schema:field name="shelf_id" type="INTEGER" not_null foreign="shelves(id)" on_delete="CASCADE"
	ShelfID int64
	//ptah:schema:field name="state" type="ENUM" enum="in,lent" not_null default="in"
	State string
}
