"""The parts of a page. Each public function turns a record into blocks."""
