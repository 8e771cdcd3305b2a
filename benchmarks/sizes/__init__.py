"""Every command and public function on a small and a large simulated input."""
