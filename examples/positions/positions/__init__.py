"""Two ways to tell attention where tokens stand, with no learned table: RoPE and ALiBi."""
