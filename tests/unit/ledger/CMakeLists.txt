profd_test(ledger_test profd_daemon)
