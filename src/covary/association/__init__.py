"""How columns relate to one another: a folder for each public function, beside what they share."""
